use flatwork::prelude::*;

mod bank {
    #[derive(Clone, flatwork::Element)]
    pub struct Account {
        balance: i64,
    }
}

fn balance(account: bank::AccountExp) -> Exp<i64> {
    account.balance
}

fn main() {}
