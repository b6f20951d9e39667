"""Connecting a product to Search Console, testing its access, and the one finding that says why it cannot be read."""

import re
from contextlib import closing
from datetime import timedelta

from django.db.models import Min, QuerySet
from django.utils import timezone
from django.utils.translation import get_language, get_supported_language_variant, gettext_noop

from knugi.audit.codes import About, codes_about, codes_where
from knugi.db.locking import exclusive
from knugi.findings.store import close, reconcile_product, resolve
from knugi.history import Values, record
from knugi.messages import Message, Refusal
from knugi.models import Finding, Page, Product, Task
from knugi.models.google import GoogleConnection, Inspection
from knugi.models.tasks import TaskQuerySet
from knugi.net.urls import origin_of, readable
from knugi.search_console.google import properties
from knugi.search_console.google.client import SearchConsole, Trouble, read_key
from knugi.tasks.ending import cancel

# The troubles that may pass by themselves, so that each pass tries again.
PASSING = ("google_quota_spent", "google_unreachable")
_TROUBLES = codes_where(lambda code: code.about == About.GOOGLE and code.about_monitoring)
_KEY_FIELDS = ("email", "private_key", "token_uri")


class StoredWithoutAccess(Refusal):
    """The usual outcome of a first upload, since only then is the address to add shown."""


def sites_to_read(product: Product) -> list[str]:
    """Those that connecting it now would open to its members."""
    urls = product.pages.current().values_list("url", flat=True)
    return properties.sites_of(product.address, urls, (site for _, site in _sites_of_others(product)))


def connect(
    product: Product, key: bytes | GoogleConnection, name: str = "", among: QuerySet[Product] | None = None
) -> Message:
    """Store a key file, or another product's key, and test it. `name` is the property, where it is not to be found.

    This opens whatever site the product has now to its members. So the caller must hold the key file, or be a
    superuser. A new key also replaces the account's older ones, `among` some products or else in all.

    Raises a `Refusal` when the property cannot be read. A key that Google accepts is stored even then, so that it
    works once its address has been added, unless it would replace one that works.
    """
    fields = read_key(key) if isinstance(key, bytes) else {field: getattr(key, field) for field in _KEY_FIELDS}
    if not (sites := sites_to_read(product)):
        raise Refusal("Give the product its site address first, so that Knugi can find its property.")
    language = get_supported_language_variant(get_language() or "en")
    new = GoogleConnection(product=product, sites=sites, language=language, **fields)
    if name:
        new.property_name = _named_property(name, sites)
    elif same := _of_account(new).filter(product=product, sites=sites).first():
        new.property_name = "" if same.trouble == "google_no_access" else same.property_name
    else:
        _refuse_another_clients_site(product, sites)
    with closing(SearchConsole(new)) as google:
        google.sign_in()
        trouble = _try(new, google)
    with exclusive():
        product = Product.objects.find(product)
        old = GoogleConnection.objects.filter(product=product).first()
        if trouble and old and old.property_name and old.trouble in ("", *PASSING):
            raise Refusal("%(reason)s The connection was left as it is.", reason=trouble.message)
        _replace(old, new)
        if isinstance(key, bytes):
            _renew_elsewhere(new, Product.objects.kept() if among is None else among)
        _note_test(new, trouble)
    if trouble:
        raise StoredWithoutAccess("%(reason)s The key is stored, and is tried again each day.", reason=trouble.message)
    return _access_words(new)


def connection_of(product: Product) -> GoogleConnection:
    if connection := GoogleConnection.objects.filter(product=product).first():
        return connection
    raise Refusal("%(product)s is not connected to Search Console.", product=product.name)


def check_access(product: Product) -> Message:
    """Raises a `Refusal` that says what to do. Any member may ask for it, since the sites stay as they were fixed."""
    connection = connection_of(product)
    with closing(SearchConsole(connection)) as google:
        trouble = _try(connection, google)
    with exclusive():
        if GoogleConnection.objects.filter(pk=connection.pk).update(property_name=connection.property_name):
            _note_test(connection, trouble)
    if trouble:
        raise trouble
    return _access_words(connection)


def disconnect(product: Product) -> Message:
    """The figures that were read stay."""
    with exclusive():
        connection = connection_of(product)
        record(product, Message("Disconnected Search Console"), _values(connection))
        _remove(connection, keep_verdicts=False)
    return Message("Search Console is disconnected, and the key is deleted from this product. The figures stay.")


def find_property(connection: GoogleConnection, google: SearchConsole) -> None:
    """Sets its `property_name` as Google spells it, without saving it."""
    names = google.properties()
    if wanted := connection.property_name:
        found = next((name for name in names if properties.spelled(name) == properties.spelled(wanted)), "")
    else:
        found = properties.best_property(names, connection.sites)
    if not found:
        raise Trouble("google_no_access", connection)
    connection.property_name = found


def check_address(connection: GoogleConnection) -> None:
    address = connection.product.address
    if address and not re.match(properties.pattern_of(connection.sites), properties.folder_of(address)):
        raise Trouble("google_site_moved", connection)


def note_trouble(connection: GoogleConnection, trouble: Trouble | None) -> None:
    """Open, replace or resolve the product's one finding about its access. Call this inside `exclusive()`."""
    known = open_troubles(connection.product)
    code, before = trouble.problem.code if trouble else "", connection.trouble
    connection.trouble = code
    GoogleConnection.objects.filter(pk=connection.pk).update(trouble=code)
    if not trouble:
        resolve(known)
    elif code in PASSING and known.exclude(code__in=PASSING).exists():
        return  # it does not show that the permission or the key is back
    elif code != "google_unreachable" or before:
        close(known.exclude(code=code))
        reconcile_product(connection.product_id, known, [trouble.problem], (), timezone.now())


def open_troubles(product: Product) -> QuerySet[Finding]:
    return product.findings.lasting_about(Finding.Kind.PRODUCT).filter(code__in=_TROUBLES)


def readings_of(product: Product | int) -> TaskQuerySet[Task]:
    return Task.objects.filter(product=product, kind=Task.Kind.GOOGLE)


def _refuse_another_clients_site(product: Product, sites: list[str]) -> None:
    """A member may have changed the address, and be waiting for someone who has the key to connect it."""
    own, members = re.compile(properties.pattern_of(sites)), product.members.filter(is_superuser=False)
    for other, site in _sites_of_others(product):
        overlaps = own.match(site) or any(properties.is_within(each, [properties.folder_of(site)]) for each in sites)
        if overlaps and members.exclude(products=other).exists():
            raise Refusal(
                "%(site)s belongs to another product, which has other members. "
                "If this product’s members may see its data too, name the property.",
                site=readable(sites[0]),
            )


def _sites_of_others(product: Product) -> list[tuple[int, str]]:
    """Each with the id of its product: the site address or, without one, what is read for it and its pages' hosts."""
    others = Product.objects.kept().exclude(pk=product.pk)
    rows = others.values_list("pk", "address", "google_connection__sites")
    pages = Page.objects.current().filter(product__in=others.filter(address=""))
    hosts = [(pk, f"{origin_of(url)}/") for pk, _host, url in pages.values_list("product", "host").annotate(Min("url"))]
    return hosts + [(pk, site) for pk, address, sites in rows for site in ([address] if address else sites or [])]


def _named_property(name: str, sites: list[str]) -> str:
    name = properties.spelled(name)
    if properties.is_within(name, sites) or any(properties.covers(name, site) for site in sites):
        return name
    raise Refusal("The property %(name)s holds no page of %(site)s.", name=readable(name), site=readable(sites[0]))


def _try(connection: GoogleConnection, google: SearchConsole) -> Trouble | None:
    try:
        check_address(connection)
        find_property(connection, google)
        day = timezone.localdate() - timedelta(days=7)
        google.days(day, day)
    except Trouble as trouble:
        return trouble
    return None


def _note_test(connection: GoogleConnection, trouble: Trouble | None) -> None:
    """A test asks less than a reading does. So a good one resolves nothing, and has the next pass read again."""
    if trouble:
        note_trouble(connection, trouble)
    else:
        GoogleConnection.objects.filter(pk=connection.pk).update(tried_at=None)


def _access_words(connection: GoogleConnection) -> Message:
    return Message("%(email)s can read %(name)s.", email=connection.email, name=readable(connection.property_name))


def _replace(old: GoogleConnection | None, new: GoogleConnection) -> None:
    after = _values(new)
    if old:
        if is_same := old.sites == new.sites and new.property_name in (old.property_name, ""):
            new.read_at, new.totals_until = old.read_at, old.totals_until
        new.quota_day, new.quota_used = old.quota_day, old.quota_used
        if old.private_key != new.private_key:
            after[gettext_noop("key file")] = Message("(new secret)")
        _remove(old, keep_verdicts=is_same)
    new.save()
    record(new.product, Message("Connected Search Console"), _values(old) if old else None, after)


def _remove(connection: GoogleConnection, *, keep_verdicts: bool) -> None:
    """With its row goes its id, so a reading or a test that is still under way can store nothing about it."""
    for task in readings_of(connection.product_id).live():
        cancel(task)
    if not keep_verdicts:
        close(Finding.objects.filter(product=connection.product_id, code__in=codes_about(About.GOOGLE)))
        Inspection.objects.filter(page__product=connection.product_id).delete()
    connection.delete()


def _of_account(connection: GoogleConnection) -> QuerySet[GoogleConnection]:
    """Anyone can write an address into a key file. Only the server that accepted the key vouches for it."""
    return GoogleConnection.objects.filter(email=connection.email, token_uri=connection.token_uri)


def _renew_elsewhere(new: GoogleConnection, products: QuerySet[Product]) -> None:
    for other in _of_account(new).filter(product__in=products).exclude(private_key=new.private_key):
        GoogleConnection.objects.filter(pk=other.pk).update(private_key=new.private_key, tried_at=None)
        record(other.product, Message("Replaced the key for Search Console"))


def _values(connection: GoogleConnection) -> Values:
    return {
        gettext_noop("service account"): connection.email,
        gettext_noop("Search Console property"): connection.property_name,
        gettext_noop("pages read"): list(map(readable, connection.sites)),
    }
