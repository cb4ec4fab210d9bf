from django.urls import path

from versalist_site.removal import views

urlpatterns = [
    path("challenges/<str:reference>/remove", views.challenge, name="challenge_remove"),
    path("skill-bundles/<str:reference>/remove", views.skill, name="skill_remove"),
    path("governance/agents/<str:reference>/remove", views.agent, name="agent_remove"),
    path("environments/<uuid:environment_id>/remove", views.environment, name="environment_remove"),
    path("company/delete", views.company, name="company_delete"),
]
