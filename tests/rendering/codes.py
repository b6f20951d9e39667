from knugi.models import Finding


def open_codes():
    return sorted(Finding.objects.filter(state="open").values_list("code", flat=True))
