use crate::{assert_error, read, scrambled};
use flatwork::ErrorKind::{OutOfBounds, Parse};
use flatwork::io::{Header, Ratings, read_ratings, read_ratings_with};

fn table(text: &str) -> Ratings<f32> {
    read(read_ratings, text).unwrap()
}

fn written(ratings: &Ratings<f32>) -> Vec<(&str, &str, f32)> {
    ratings.entries.iter().map(|(user, item, r)| (ratings.users.name(user), ratings.items.name(item), r)).collect()
}

#[test]
fn ratings_stay_in_order_and_the_last_repeat_counts() {
    let mut ratings = table("30 7 0.5\n7 900 1\n30 5 2\n30 7 3\n");
    assert_eq!(ratings.entries.to_vec(), [(1, 1, 0.5), (0, 2, 1.0), (1, 0, 2.0), (1, 1, 3.0)]);
    let matrix = ratings.to_matrix().unwrap();
    assert_eq!((matrix.rows.to_vec(), matrix.columns), (vec![vec![(2, 1.0)], vec![(0, 2.0), (1, 3.0)]], 3));

    ratings.entries = vec![(0, 3, 1.0)].into();
    assert_eq!(ratings.to_matrix().unwrap_err().kind(), OutOfBounds);
    assert!(table("# none\n").to_matrix().unwrap().rows.is_empty());
}

#[test]
fn columns_are_found_by_name_or_by_position() {
    for text in [
        "1\t20\t3.5\t881250949\n2\t10\t4\t891717742",
        "1,20,3.5,881250949\n2,10,4.0,891717742",
        "Ratings of 2024\n\nwho;what;how\r\n1;20;3.5\r\n2;10;4",
        "movieId,userId,timestamp,rating\n20,1,881250949,3.5\n10,2,891717742,4",
        "ISBN,User-ID,Book-Rating\n20,1,3.5\n10,2,4",
        "id,stars,product,buyer\n0,3.5,20,1\n1,4,10,2",
        "user_id,song,time,mark\n1,20,881250949,3.5\n2,10,891717742,4",
    ] {
        assert_eq!(written(&table(text)), [("1", "20", 3.5), ("2", "10", 4.0)], "{text}");
    }
}

#[test]
fn ids_may_be_names() {
    let ratings = table("user,film,rating\nZoë,\"Up, again\",5\nLi,Heat,2\n");
    assert_eq!(written(&ratings), [("Zoë", "Up, again", 5.0), ("Li", "Heat", 2.0)]);
    let mixed = read(|path| read_ratings_with(path, Header::Absent), "1,17,2\n1,17X,3").unwrap();
    assert_eq!(written(&mixed), [("1", "17", 2.0), ("1", "17X", 3.0)]);
}

#[test]
fn faults_name_their_line() {
    for (text, line, cause) in [
        ("1,2\n2,3", 1, "has no rating among its 2 fields"),
        ("user,item,timestamp\n1,2,881250949", 2, "has no rating"),
        ("1;2;4\n2;3;3,5", 2, "rating `3,5` is not a number"),
        ("1,2,3,5\n2,3,4,5", 1, "may hold a decimal comma"),
        ("1,2,4\n2,3,\n3,4,5", 2, "expected 3 fields"),
        ("1,2,4\n2,3X,1\n3,4,5", 2, "`read_ratings_with`"),
    ] {
        assert_error(read(read_ratings::<f32>, text), Parse, line, cause);
    }
}

#[test]
fn many_blocks_keep_their_order() {
    let rows: Vec<_> = (0..40_000).map(|i| (format!("u{}", scrambled(i) % 999), scrambled(i).to_string())).collect();
    let text: String = rows.iter().zip(0..).map(|((user, item), i)| format!("{user}\t{item}\t{}\n", i % 5)).collect();
    let expected = rows.iter().zip(0..).map(|((user, item), i)| (user.as_str(), item.as_str(), (i % 5) as f32));
    assert!(written(&table(&text)).into_iter().eq(expected));
}
