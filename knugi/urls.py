from django.contrib import admin
from django.urls import path, re_path
from django.views.generic import RedirectView

from knugi import hook_views, views

admin.autodiscover()

_HOOK = r"^hooks/deploy/(?P<product_id>[0-9]{1,18})"

# Monitors and pipelines follow no redirect, so a final slash is optional for them.
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    re_path(r"^healthz/?$", views.healthz, name="healthz"),
    re_path(rf"{_HOOK}/?$", hook_views.crawl, name="deploy_hook"),
    re_path(rf"{_HOOK}/compare/?$", hook_views.compare),
    re_path(rf"{_HOOK}/tasks/(?P<task_id>[0-9]{{1,18}})/?$", hook_views.verdict),
]

handler400 = views.bad_request
