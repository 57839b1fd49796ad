"""Django, set up for the endpoints in `drf_urls`. Run as a script, it creates its tables."""

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.management import call_command

from servers.apps.deletions import with_planned_deletions
from servers.tickets import FILE

settings.configure(
    SECRET_KEY="only-for-tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF="servers.apps.drf_urls",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": FILE}},
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "rest_framework.authtoken",
    ],
    REST_FRAMEWORK={
        "PAGE_SIZE": 100,
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    },
)

app = with_planned_deletions(get_asgi_application())

if __name__ == "__main__":
    call_command("migrate", verbosity=0)
