//! The `regrant` command.

/// Checks allocate on one thread and free on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    regrant::cli::main(&[])
}
