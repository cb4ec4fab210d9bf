from django.apps import AppConfig


class CatalogConfig(AppConfig):
    name = "catalog"

    def ready(self) -> None:
        from accounts import hooks
        from catalog.providers.departures import settle_providers

        hooks.departed.append(settle_providers)
