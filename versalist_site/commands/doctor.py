import argparse
from collections.abc import Callable

from versalist.client.cli.output import add_json_flag, report
from versalist.errors import Invalid, Refusal


def configure(parser: argparse.ArgumentParser) -> None:
    names = "database, keys, signing, sandbox, mail or worker"
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"{names}; default: all")
    add_json_flag(parser)
    parser.set_defaults(handler=run_checks)


def run_checks(options: argparse.Namespace) -> int:
    from versalist_site.maintenance.installation import start_maintenance

    start_maintenance()

    from versalist_site.maintenance.doctor import CHECKS

    if unknown := [name for name in options.checks if name not in CHECKS]:
        raise Invalid(f"There is no check named {unknown[0]}. Choose from {', '.join(CHECKS)}.")
    results = [_result(name, CHECKS[name]) for name in options.checks or CHECKS]
    is_ok = all(result["status"] != "failed" for result in results)
    lines = ["{status:<8} {name:<9} {message}".format_map(result) for result in results]
    report({"ok": is_ok, "checks": results}, "\n".join(lines), as_json=options.json)
    return 0 if is_ok else 1


def _result(name: str, check: Callable[[], str]) -> dict[str, str]:
    from versalist_site.maintenance.doctor import NotChecked
    from versalist_site.maintenance.installation import errors_as_refusals

    try:
        with errors_as_refusals():
            return {"name": name, "status": "ok", "message": check()}
    except Refusal as refusal:
        status = "skipped" if isinstance(refusal, NotChecked) else "failed"
        return {"name": name, "status": status, "message": refusal.message}
