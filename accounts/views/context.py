from typing import Any

from django.conf import settings
from django.http import HttpRequest

from accounts.actors import Permission, actor_of


def reader(request: HttpRequest) -> dict[str, Any]:
    actor = actor_of(request)
    return {
        "actor": actor,
        "can": {permission.name.lower(): actor.can(permission) for permission in Permission},
        "base_url": settings.BASE_URL,
        "sends_mail": settings.SENDS_MAIL,
        "sso_name": settings.SSO.get("name"),
    }
