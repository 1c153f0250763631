//! Keys and tokens, kept where the editor, the command line and a hook can all reach them.
