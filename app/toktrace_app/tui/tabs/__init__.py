"""Each tab: it draws the session's answer as rows, and says what choosing a row does."""
