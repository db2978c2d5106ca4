"""An MCP server to copy. It checks Jazz's token, and acts for the person whom the token names."""

from dataclasses import dataclass
from typing import Annotated, Any

import jwt
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import AnyHttpUrl, Field
from starlette.applications import Starlette

from jazz.demo.sample_host.records import Invoice, Reminder, invoices_of


def create_app(url: str, secret: str) -> Starlette:
    """`url` and `secret` are those of this server's entry in JAZZ_MCP_CONFIG."""
    auth = AuthSettings(issuer_url=AnyHttpUrl(url), resource_server_url=None)
    server = MCPServer("billing", auth=auth, token_verifier=JazzTokens(url, secret), log_level=None)
    # Jazz asks the person before it runs any tool that is not marked read-only.
    server.add_tool(list_invoices, title="Look up invoices", annotations=ToolAnnotations(read_only_hint=True))
    server.add_tool(send_reminder, title="Send a reminder")
    return server.streamable_http_app(stateless_http=True, json_response=True)


@dataclass
class JazzTokens:
    url: str
    secret: str

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = jwt.decode(
                token, self.secret, ["HS256"], audience=self.url, options={"require": ["exp"]}
            )
        except jwt.InvalidTokenError:
            return None
        return AccessToken(
            token=token,
            client_id="jazz",
            scopes=claims["scope"].split(),
            subject=claims["sub"],
            claims=claims,
        )


def list_invoices(
    customer: Annotated[str, Field(title="Customer", description="Their name.")],
) -> dict[str, Any]:
    """List a customer's invoices, oldest first, and why any is overdue."""
    invoices = invoices_of(_claims()["workspace"])
    theirs = [each for each in invoices if each.customer.casefold() == customer.strip().casefold()]
    if not theirs:
        names = ", ".join(sorted({each.customer for each in invoices})) or "none"
        raise ToolError(f"There is no such customer. The customers are: {names}.")
    return {"invoices": list(map(_describe, theirs))}


def send_reminder(
    invoice: Annotated[str, Field(title="Invoice", description="The invoice's number.")],
    message: Annotated[
        str, Field(title="Message to the customer", description="Short and polite.", max_length=2000)
    ],
) -> str:
    """Send the customer a reminder to pay an overdue invoice."""
    claims = _claims()
    found = next((each for each in invoices_of(claims["workspace"]) if each.number == invoice), None)
    if found is None or not found.days_late:
        raise ToolError("There is no overdue invoice with that number. List the customer's invoices first.")
    found.reminders.append(Reminder(message, sent_by=claims["sub"]))
    return f"Sent {found.customer} a reminder about {found.number}."


def _claims() -> dict[str, Any]:
    """Who is asking comes from the token, never from an argument, which the model would choose."""
    token = get_access_token()
    assert token and token.claims  # The SDK lets no request in without one.
    return token.claims


def _describe(invoice: Invoice) -> dict[str, Any]:
    """The console shows a list of such records as a table."""
    return {
        "number": invoice.number,
        "dollars": invoice.dollars,
        "status": "overdue" if invoice.days_late else "paid",
        "days_overdue": invoice.days_late,
        "note": invoice.note,
        "reminders_sent": len(invoice.reminders),
    }
