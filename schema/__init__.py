"""What clients see: the GraphQL types, inputs and payloads."""

# First, because the types use the enums that it registers.
from schema import enums as enums
