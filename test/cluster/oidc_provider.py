"""A real OpenID provider, Django OAuth Toolkit, with its own sign-in page. identity_servers.py runs
it with one argument: a file of JSON that has its port, its client and its people."""

import json
import secrets
import sys
from pathlib import Path
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import django
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings

ORDER_FILE = Path(sys.argv[1])
ORDER = json.loads(ORDER_FILE.read_text())
LOGIN_PAGE = """<!doctype html><title>Example Company</title>
<form method="post">{% csrf_token %}{{ form.as_p }}<button>Log in</button></form>"""

urlpatterns = []
Validator = None  # The toolkit's base class can only be imported once Django is set up.


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


def signing_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def configure():
    apps = [f"django.contrib.{name}" for name in ("auth", "contenttypes", "sessions")]
    pages = [("django.template.loaders.locmem.Loader", {"registration/login.html": LOGIN_PAGE})]
    settings.configure(
        SECRET_KEY=secrets.token_hex(),
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=[*apps, "oauth2_provider"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": ORDER_FILE.with_suffix(".sqlite"),
                "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"},
            }
        },
        # For a quick start: tables straight from the models, and a cheap hash.
        MIGRATION_MODULES=dict.fromkeys(["auth", "contenttypes", "sessions", "oauth2_provider"]),
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "OPTIONS": {"loaders": pages},
            }
        ],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_RSA_PRIVATE_KEY": signing_key(),
            "PKCE_REQUIRED": True,
            "SCOPES": {name: name for name in ("openid", "profile", "email")},
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
        },
    )
    django.setup()


def add_pages():
    from django.contrib.auth.views import LoginView
    from django.urls import include, path
    from oauth2_provider.oauth2_validators import OAuth2Validator

    global Validator

    class Validator(OAuth2Validator):
        oidc_claim_scope = OAuth2Validator.oidc_claim_scope | {"groups": "profile"}

        def get_additional_claims(self, request):
            return ORDER["people"][request.user.username]

    urlpatterns.append(path("accounts/login/", LoginView.as_view()))
    urlpatterns.append(path("o/", include("oauth2_provider.urls")))


def fill_database():
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from oauth2_provider.models import Application

    call_command("migrate", run_syncdb=True, verbosity=0)
    for name in ORDER["people"]:
        User.objects.create_user(name, password=ORDER["password"])
    Application.objects.create(
        **ORDER["client"],
        client_type=Application.CLIENT_CONFIDENTIAL,
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        algorithm=Application.RS256_ALGORITHM,
        skip_authorization=True,
    )


if __name__ == "__main__":
    from django.core.wsgi import get_wsgi_application

    configure()
    add_pages()
    fill_database()
    make_server("127.0.0.1", ORDER["port"], get_wsgi_application(), Server).serve_forever()
