use flatwork::prelude::*;

fn main() {
    let view;
    {
        let values = vec![1.0, 2.0];
        view = PView::from(&values);
    }
    println!("{view:?}");
}
