#[path = "../../../examples/classify/experiment.rs"]
mod experiment;

use experiment::{Experiment, Kind, correct};
use flatwork::{Cpu, Result, io::read_svmlight};

#[test]
fn every_model_tells_three_vocabularies_apart() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let read = |text: &str| {
        std::fs::write(folder.path().join("rows"), text).unwrap();
        read_svmlight(folder.path().join("rows"))
    };
    let train = read("1 1:3\n1 1:4 2:1\n2 2:3\n2 2:5 3:1\n7 3:3\n7 1:1 3:4\n")?;
    // The third row has an unseen column, the fourth a wrong label and the fifth an unseen one.
    let test = read("1 1:4\n2 2:4\n7 3:4 9:50\n1 3:4\n8 2:4\n")?;
    for model in [Kind::Logistic, Kind::Svm, Kind::Bayes, Kind::Gda] {
        let model = Experiment { model, c: 1.0, intercept: false }.fit(&Cpu::new(), &train)?;
        assert_eq!(correct(&Cpu::new(), &model, &test)?, 3);
    }
    Ok(())
}
