"""The other reader: a large model behind a server with OpenAI's chat-completions API."""
