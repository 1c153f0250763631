//! The `prelook` program.

fn main() -> std::process::ExitCode {
    prelook::main()
}
