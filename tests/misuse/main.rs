//! Misuse that must not compile, and what the compiler says of it.
//!
//! After a change of message, rewrite the `.stderr` files with `TRYBUILD=overwrite cargo test --test misuse`, and read
//! them: each must tell a user what to do.

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/misuse/cases/*.rs");
}
