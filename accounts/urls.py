from django.urls import include, path

from accounts.views import api_keys, approvals, entry, invites, profile, workspaces

urlpatterns = [
    path("sign-in", entry.sign_in),
    path("setup/<str:token>", entry.set_up),
    path("enter/<str:token>", entry.enter),
    path("accounts/", include("accounts.views.allauth_urls")),
    path("invite/<str:token>", invites.by_link),
    path("invites/<uuid:invite_id>", invites.answer_held),
    path("settings", profile.index),
    path("profile", profile.profile),
    path("profile/settings", profile.preferences),
    path("profile/notifications", profile.notifications),
    # allauth returns to this name after a change to two-factor.
    path("profile/security", profile.security, name="mfa_index"),
    path("profile/security/sessions", profile.end_other_sessions),
    path("profile/api-keys", api_keys.api_keys),
    path("profile/api-keys/<uuid:key_id>/revoke", api_keys.revoke),
    path("workspace/switch", workspaces.switch),
    path("company/new", workspaces.new_company),
    path("company/settings", workspaces.settings),
    path("company/members", workspaces.members),
    path("company/members/<int:membership_id>", workspaces.change_member),
    path("company/invites/<uuid:invite_id>/withdraw", invites.withdraw),
    path("company/leave", workspaces.leave),
    path("site/accounts", approvals.queue),
    path("site/accounts/<uuid:user_id>", approvals.settle),
]
