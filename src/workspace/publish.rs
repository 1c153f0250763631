//! Planning and sending the current review to its pull request.
