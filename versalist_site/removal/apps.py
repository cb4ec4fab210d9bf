from django.apps import AppConfig


class RemovalConfig(AppConfig):
    name = "versalist_site.removal"

    def ready(self) -> None:
        from runs import hooks
        from versalist_site.removal.companies import erase_deleted_companies

        hooks.housekeeping.append(erase_deleted_companies)
