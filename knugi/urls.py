from django.contrib import admin
from django.urls import path, re_path
from django.views.generic import RedirectView

from knugi import views

admin.autodiscover()

# Monitors and pipelines follow no redirect, so a final slash is optional for them.
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    re_path(r"^healthz/?$", views.healthz, name="healthz"),
    re_path(r"^hooks/deploy/(?P<product_id>[0-9]{1,18})/?$", views.deploy_hook, name="deploy_hook"),
]

handler400 = views.bad_request
