from django import template

from governance.views import estimate_chart, questions

register = template.Library()

for _tag in (questions.on_these_cases, questions.on_other_cases, questions.case_groups, estimate_chart.estimate_chart):
    register.simple_tag(_tag)
