"""A decision as CI shows it. No report has an output, or names a private case."""
