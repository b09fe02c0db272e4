"""Verifies bearer tokens."""

import jwt

from trusted_context_server.service.identity.key_set import KeySet
from trusted_context_server.service.refusals import Unauthenticated
from trusted_context_server.service.settings import Settings

_CLOCK_SKEW = 5
# The library's own messages can quote the token.
_PROBLEMS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: "is not valid yet",
    jwt.InvalidAudienceError: "is for another audience",
    jwt.InvalidIssuerError: "is from another issuer",
    jwt.MissingRequiredClaimError: "lacks one of iss, aud, exp and sub",
}


class TokenVerifier:
    def __init__(self, settings: Settings) -> None:
        self._issuer, self._audience = settings.jwt_issuer, settings.jwt_audience
        self._algorithms = settings.jwt_algorithms
        self.keys = KeySet(settings.jwks or "", settings.jwt_algorithms)

    async def subject(self, authorization: str) -> str:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("The authorization header is not a bearer token.")
        try:
            return await self._verify(token.strip())
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise Unauthenticated(f"The token {_PROBLEMS.get(type(error), 'is malformed')}.") from None

    async def _verify(self, token: str) -> str:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in self._algorithms:
            raise Unauthenticated(f"The token's algorithm is not one of {', '.join(self._algorithms)}.")
        for key in await self.keys.find(header.get("kid"), header["alg"]):
            try:
                claims = jwt.decode(
                    token,
                    key,
                    algorithms=self._algorithms,
                    issuer=self._issuer,
                    audience=self._audience,
                    leeway=_CLOCK_SKEW,
                    options={"require": ["iss", "aud", "exp", "sub"], "verify_iat": False},
                )
            except jwt.InvalidSignatureError:
                continue
            return str(claims["sub"])
        raise Unauthenticated("The token is not signed by a key of the issuer.")
