"""The syntax of people's text: Markdown, lists, headers, ids and times. Meaning is the reader's."""
