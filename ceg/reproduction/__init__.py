"""The paper's tables and figures, from one resumable command."""
