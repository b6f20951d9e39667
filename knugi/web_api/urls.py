"""The addresses under /api/. `knugi.middleware.api_urls` hands requests to them."""

from django.http import HttpRequest, HttpResponse
from django.urls import path

from knugi.web_api.endpoints import api, error, not_found

urlpatterns = [path("api/v1/", api.urls)]

handler404 = not_found


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error(request, 400, "The request cannot be read.")


def handler500(request: HttpRequest) -> HttpResponse:
    return error(request, 500, "Knugi could not answer. Its log says why.")
