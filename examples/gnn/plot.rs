//! The losses as an SVG chart.

use super::training::Epoch;

const WIDTH: f32 = 560.0;
const HEIGHT: f32 = 300.0;

pub fn losses(history: &[Epoch]) -> String {
    let all = history.iter().flat_map(|epoch| [epoch.train_loss, epoch.valid_loss]);
    let top = all.filter(|loss| loss.is_finite()).fold(1.0, f32::max).ceil();
    let x = |epoch: usize| WIDTH * epoch as f32 / history.len() as f32;
    let y = |loss: f32| HEIGHT * (1.0 - loss.min(top) / top);

    let ticks = (0..=4).map(|quarter| {
        let (loss, epoch) = (top * quarter as f32 / 4.0, history.len() * quarter / 4);
        let (x, y, below) = (x(epoch), y(loss), HEIGHT + 20.0);
        format!(
            "<path d='M0 {y}h{WIDTH}' stroke='#ddd'/><text x='-8' y='{y}' dy='4' text-anchor='end'>{loss}</text>\
             <text x='{x}' y='{below}' text-anchor='middle'>{epoch}</text>\n"
        )
    });
    let curve = |name: &str, colour: &str, legend: f32, loss: fn(&Epoch) -> f32| {
        let points: String =
            (1..).zip(history).map(|(i, epoch)| format!("{:.1},{:.1} ", x(i), y(loss(epoch)))).collect();
        format!(
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='1.5'/>\
             <text x='{WIDTH}' y='{legend}' text-anchor='end' fill='{colour}'>{name}</text>\n"
        )
    };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-60 -40 650 390' font-family='sans-serif' font-size='13'>\n\
         <rect x='-60' y='-40' width='650' height='390' fill='white'/><text y='-16'>Cross-entropy by epoch</text>\n\
         {}{}{}</svg>\n",
        String::from_iter(ticks),
        curve("training", "#1f77b4", 20.0, |epoch| epoch.train_loss),
        curve("validation", "#d95f02", 38.0, |epoch| epoch.valid_loss),
    )
}
