"""Where Jazz reads Markdown differently from CommonMark, because models write it differently."""
