"""Add the URLs of a sitemap, feed or list to a product. Its tasks are done by the function behind every import."""

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from knugi.jobs.kinds.base import Kind, Option, checked, filled
from knugi.models import Task
from knugi.models.fields import as_validation_error
from knugi.models.jobs import Job
from knugi.sources.addresses import check_source, is_path, is_web, with_scheme
from knugi.sources.formats.encodings import check_encoding


class Load(Kind):
    options = {
        "source": Option(
            forms.CharField(
                label=_("Source"),
                max_length=2048,
                help_text=_(
                    "A sitemap, feed or list: a web address, a file, s3://CONNECTION/… or sftp://CONNECTION/…."
                ),
            ),
            "--source",
        ),
        "column": Option(
            forms.CharField(
                label=_("URL column"), max_length=200, help_text=_("Needed only where several columns hold URLs.")
            ),
            "--column",
        ),
        "encoding": Option(
            forms.CharField(
                label=_("Encoding"),
                max_length=50,
                help_text=_("Only if URLs come out garbled. Such as UTF-8, Shift_JIS, EUC-JP or Windows-1252."),
            ),
            "--encoding",
            metavar="NAME",
        ),
        "follow_links": Option(forms.BooleanField(label=_("Follow the site's own links")), "--follow-links"),
    }
    required = {"product": _("A load needs a product."), "source": _("A load needs a source.")}

    def check(self, job: Job) -> None:
        source = job.options["source"]
        with as_validation_error("source"):
            if job.confined and is_path(with_scheme(source)) and not source.startswith("~"):
                job.options["source"] = checked(source, job)
            else:
                job.options["source"] = check_source(source, files=not job.confined, folder=job.folder)
        if encoding := job.options.get("encoding"):
            with as_validation_error("encoding"):
                job.options["encoding"] = check_encoding(encoding)
        if job.options.get("follow_links") and not is_web(job.options["source"]):
            raise ValidationError({"follow_links": _("Links can be followed only from a web address.")})

    def prepare(self, job: Job, task: Task) -> None:
        if not is_web(task.options["source"]):
            task.options["source"] = filled(task.options["source"], task)


KIND = Load()
