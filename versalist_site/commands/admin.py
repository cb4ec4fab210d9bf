import argparse
import getpass
import sys

from versalist.client.cli.output import add_json_flag, report
from versalist.errors import Invalid
from versalist_site.commands import backup

_ROLES = ["admin", "member", "viewer"]


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    create = _account_command(actions.add_parser("create-user", help="Make an approved account"))
    create.add_argument("--name", default="")
    create.add_argument(
        "--site-admin", action="store_true", help="approves accounts, and registers non-public endpoints"
    )
    create.add_argument("--company", metavar="NAME", help="join this company, making it if need be")
    create.add_argument("--role", choices=_ROLES, help="default: member, or admin of a new company")
    create.add_argument("--with-key", action="store_true", help="also make an API key with every scope")
    create.set_defaults(handler=create_user)

    reset = _account_command(actions.add_parser("set-password", help="Give an account a new password"))
    reset.set_defaults(handler=set_password)

    lost = actions.add_parser("remove-two-factor", help="Turn two-factor off for someone who lost their device")
    lost.add_argument("email", metavar="EMAIL")
    add_json_flag(lost)
    lost.set_defaults(handler=remove_two_factor)

    disable = actions.add_parser("disable-user", help="End an account's sign-in, sessions, API keys and active runs")
    enable = actions.add_parser("enable-user", help="Let a disabled account sign in again")
    role = actions.add_parser("set-role", help="Give an account a role in a company")
    role.add_argument("--company", metavar="NAME", required=True)
    role.add_argument("--role", choices=_ROLES, required=True)
    for command, handler in ((disable, disable_user), (enable, enable_user), (role, set_role)):
        command.add_argument("email", metavar="EMAIL")
        add_json_flag(command)
        command.set_defaults(handler=handler)

    rotate = actions.add_parser("rotate-keys", help="Encrypt providers' keys and payloads with a new key")
    add_json_flag(rotate)
    rotate.set_defaults(handler=rotate_keys)

    signing = actions.add_parser("rotate-signing-key", help="Sign releases with a new key from now on")
    add_json_flag(signing)
    signing.set_defaults(handler=rotate_signing_key)

    backup.add_commands(actions)


def _account_command(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("email", metavar="EMAIL")
    parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")
    add_json_flag(parser)
    return parser


def _open_database() -> None:
    from versalist_site.server.startup import migrate, start_django

    start_django()
    migrate()


def _read_password(options: argparse.Namespace) -> str:
    if not (options.password_stdin or sys.stdin.isatty()):
        raise Invalid("There is no terminal to ask for a password on. Use --password-stdin.")
    return sys.stdin.readline().rstrip("\r\n") if options.password_stdin else getpass.getpass()


def create_user(options: argparse.Namespace) -> None:
    if options.role and not options.company:
        raise Invalid("--role needs --company.")
    password = _read_password(options)
    _open_database()

    from django.db import transaction

    from accounts import api_keys, users, workspaces
    from accounts.actors import actor_for

    with transaction.atomic():
        user = users.create_user(
            email=options.email, password=password, name=options.name[:100], site_admin=options.site_admin
        )
        if options.company:
            workspaces.place_in_company(user=user, name=options.company, role=options.role)
        actor = actor_for(user)
        key = api_keys.create_key(actor, name="Command line", scopes=api_keys.SCOPES) if options.with_key else None
    result = {"user_id": str(user.id), "workspace_id": str(actor.workspace.id), "api_key": key}
    report(result, "\n".join(f"{name}: {value}" for name, value in result.items() if value), as_json=options.json)


def set_password(options: argparse.Namespace) -> None:
    password = _read_password(options)
    _open_database()

    from accounts.users import reset_password

    user = reset_password(email=options.email, password=password)
    report({"user_id": str(user.id)}, f"{user.email} has a new password, and is signed out.", as_json=options.json)


def remove_two_factor(options: argparse.Namespace) -> None:
    _open_database()

    from accounts.sign_in import two_factor

    user = two_factor.remove_two_factor(email=options.email)
    report({"user_id": str(user.id)}, f"{user.email} now signs in without a code.", as_json=options.json)


def disable_user(options: argparse.Namespace) -> None:
    _open_database()

    from accounts import disabling, users

    user = users.account_of(options.email)
    disabling.disable_account(user, by=None)
    notes = disabling.admins_needed(user)
    lines = [f"{user.email} is disabled. Its sessions, API keys and active runs have ended.", *notes]
    report({"user_id": str(user.id), "notes": notes}, "\n".join(lines), as_json=options.json)


def enable_user(options: argparse.Namespace) -> None:
    _open_database()

    from accounts import disabling, users

    user = users.account_of(options.email)
    disabling.enable_account(user, by=None)
    report({"user_id": str(user.id)}, f"{user.email} can sign in again.", as_json=options.json)


def set_role(options: argparse.Namespace) -> None:
    _open_database()

    from accounts import users, workspaces

    user = users.account_of(options.email)
    company = workspaces.place_in_company(user=user, name=options.company, role=options.role, must_exist=True)
    result = {"user_id": str(user.id), "workspace_id": str(company.id)}
    report(result, f"{user.email} has the role {options.role} in {company.name}.", as_json=options.json)


def rotate_keys(options: argparse.Namespace) -> None:
    _open_database()

    from versalist_site.maintenance.key_rotation import rotate_encryption_keys

    count = rotate_encryption_keys()
    report(
        {"encrypted": count},
        f"Encrypted anew: {count:,}. The earlier keys are kept, for backups.",
        as_json=options.json,
    )


def rotate_signing_key(options: argparse.Namespace) -> None:
    _open_database()

    from governance.releasing import signing_keys

    key_id = signing_keys.rotate()
    report(
        {"key_id": key_id}, f"Releases are now signed with {key_id}. Earlier keys stay listed.", as_json=options.json
    )
