from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "accounts"

    def ready(self) -> None:
        from allauth.mfa import signals

        from accounts.sign_in import two_factor

        signals.authenticator_added.connect(two_factor.audit_added)
        signals.authenticator_removed.connect(two_factor.audit_removed)
