"""The tools that a reply is offered, and the calls that its model asks for."""
