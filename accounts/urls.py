from django.urls import include, path

from accounts.views import api_keys, approvals, entry, invites, profile, service_accounts, workspaces

urlpatterns = [
    path("sign-in", entry.sign_in, name="sign_in"),
    path("setup/<str:token>", entry.set_up, name="setup_link"),
    path("enter/<str:token>", entry.enter, name="entry_link"),
    path("accounts/", include("accounts.views.allauth_urls")),
    path("invite/<str:token>", invites.by_link, name="invite_link"),
    path("invites/<uuid:invite_id>", invites.answer_held, name="invite_answer"),
    path("settings", profile.index, name="settings"),
    path("profile", profile.profile, name="profile"),
    path("profile/settings", profile.preferences, name="preferences"),
    path("profile/notifications", profile.notifications, name="notifications"),
    path("profile/security", profile.security, name="security"),
    # The same page, under the name that allauth redirects to after a change to two-factor.
    path("profile/security", profile.security, name="mfa_index"),
    path("profile/security/sessions", profile.end_other_sessions, name="other_sessions_end"),
    path("profile/api-keys", api_keys.api_keys, name="api_keys"),
    path("profile/api-keys/<uuid:key_id>/revoke", api_keys.revoke, name="api_key_revoke"),
    path("workspace/switch", workspaces.switch, name="workspace_switch"),
    path("company/new", workspaces.new_company, name="company_new"),
    path("company/settings", workspaces.settings, name="workspace_settings"),
    path("company/members", workspaces.members, name="members"),
    path("company/members/<int:membership_id>", workspaces.change_member, name="member"),
    path("company/invites/<uuid:invite_id>/withdraw", invites.withdraw, name="invite_withdraw"),
    path("company/service-accounts", service_accounts.index, name="service_accounts"),
    path("company/service-accounts/<uuid:account_id>/trust", service_accounts.set_trust, name="service_account_trust"),
    path("company/service-accounts/<uuid:account_id>/key", service_accounts.replace_key, name="service_account_key"),
    path("company/service-accounts/<uuid:account_id>/remove", service_accounts.remove, name="service_account_remove"),
    path("company/leave", workspaces.leave, name="company_leave"),
    path("site/accounts", approvals.queue, name="new_accounts"),
    path("site/accounts/all", approvals.all_accounts, name="all_accounts"),
    path("site/accounts/<uuid:user_id>/disable", approvals.disable, name="account_disable"),
    path("site/accounts/<uuid:user_id>/enable", approvals.enable, name="account_enable"),
    path("site/accounts/<uuid:user_id>", approvals.settle, name="new_account"),
]
