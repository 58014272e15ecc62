"""The reader's words for columns, values and segments. It is plain text: nothing here fits, draws or marks up."""
