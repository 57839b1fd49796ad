from servers.oidc import api, issuer, person, running_issuer  # noqa: F401 - fixtures
