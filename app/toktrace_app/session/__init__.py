"""What a user is inspecting, for any front: the state, the actions on it and the background jobs.

An action is a function from one `State` to the next. A front hands it to the `Store`, and draws
the new state. Nothing here knows of keys, cells, Textual or HTTP.
"""
