"""What is shown, built once as plain data. The terminal, Markdown and HTML only draw it."""
