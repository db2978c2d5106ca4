"""`jazz eval`: asking cases through the real reply path, and checking the answers."""
