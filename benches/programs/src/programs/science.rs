//! Particles, molecules and genomes.

use crate::inputs::{Inputs, between, length, several};
use crate::race::{Times, race};
use fastrand::Rng;
use flatwork::{compile, prelude::*};
use rayon::prelude::*;
use std::f32::consts::{PI, TAU};

#[derive(Clone, Element)]
struct Particle {
    pt: f32,
    eta: f32,
    phi: f32,
}

#[derive(Clone, Element)]
struct Event {
    jets: Vec<Particle>,
    leptons: Vec<Particle>,
}

/// For each collision, the momentum in its hard, central jets that are not near a lepton.
pub fn jets(inputs: &mut Inputs) -> Times {
    let particle = |rng: &mut Rng| Particle {
        pt: 5.0 - 35.0 * (1.0 - rng.f32()).ln(),
        eta: between(rng, -3.0, 3.0),
        phi: between(rng, -PI, PI),
    };
    let events = inputs.rows(150_000, 5.0, |rng, jets| {
        let leptons = length(rng, 1.5).min(8);
        Event { jets: several(rng, jets.min(60), particle), leptons: several(rng, leptons, particle) }
    });

    let program = compile(|events: Arr<Event>| {
        let near = |a: ParticleExp, b: ParticleExp| {
            let turn = (a.phi - b.phi).abs();
            ((a.eta - b.eta).square() + turn.min(TAU - turn).square()).lt(0.16)
        };
        events.map(|event| {
            let hard = event.jets.filter(|jet| jet.pt.gt(30.0) & jet.eta.abs().lt(2.4));
            let alone = hard.filter(|jet| !event.leptons.any(|lepton| lepton.pt.gt(10.0) & near(jet, lepton)));
            alone.map(|jet| jet.pt).sum()
        })
    })?;

    let near = |a: &Particle, b: &Particle| {
        let turn = (a.phi - b.phi).abs();
        (a.eta - b.eta).powi(2) + turn.min(TAU - turn).powi(2) < 0.16
    };
    let momentum = |event: &Event| {
        let hard = event.jets.iter().filter(|jet| jet.pt > 30.0 && jet.eta.abs() < 2.4);
        let alone = hard.filter(|jet| !event.leptons.iter().any(|lepton| lepton.pt > 10.0 && near(jet, lepton)));
        alone.map(|jet| jet.pt).sum::<f32>()
    };
    let array = PArray::from(events.clone());
    race(|| program.run(&array), || events.par_iter().map(momentum).collect())
}

/// The Lennard-Jones force on each atom, from those of its listed neighbours that are within a cut-off.
pub fn forces(inputs: &mut Inputs) -> Times {
    const CUTOFF: f64 = 2.5;
    let lists = inputs.graph(60_000, 30.0);
    let atoms = inputs.flat(60_000, |rng| (3.0 * rng.f64(), 3.0 * rng.f64(), 3.0 * rng.f64()));

    let program = compile(|atoms: Arr<(f64, f64, f64)>, lists: Arr<Vec<u32>>| {
        atoms.zip(lists).map(|((x, y, z), neighbors)| {
            let pulls = atoms.gather(neighbors).map(|(u, v, w)| {
                let (dx, dy, dz) = (x - u, y - v, z - w);
                let r2 = dx * dx + dy * dy + dz * dz;
                let s2 = 1.0 / (r2 + 0.5);
                let s6 = s2 * s2 * s2;
                let f = select(r2.lt(CUTOFF * CUTOFF), 24.0 * s2 * s6 * (2.0 * s6 - 1.0), 0.0);
                (f * dx, f * dy, f * dz)
            });
            let (fx, fy, fz) = pulls.unzip();
            (fx.sum(), fy.sum(), fz.sum())
        })
    })?;

    let force = |(&(x, y, z), neighbors): (&(f64, f64, f64), &Vec<u32>)| {
        neighbors.iter().fold((0.0, 0.0, 0.0), |(fx, fy, fz), &j| {
            let (u, v, w) = atoms[j as usize];
            let (dx, dy, dz) = (x - u, y - v, z - w);
            let r2 = dx * dx + dy * dy + dz * dz;
            let s2 = 1.0 / (r2 + 0.5);
            let s6 = s2 * s2 * s2;
            let f = if r2 < CUTOFF * CUTOFF { 24.0 * s2 * s6 * (2.0 * s6 - 1.0) } else { 0.0 };
            (fx + f * dx, fy + f * dy, fz + f * dz)
        })
    };
    let arrays = (PArray::from(atoms.clone()), PArray::from(lists.clone()));
    race(|| program.run((&arrays.0, &arrays.1)), || atoms.par_iter().zip(&lists).map(force).collect())
}

/// The other strand of each read of DNA.
pub fn reverse_complement(inputs: &mut Inputs) -> Times {
    let reads = inputs.ragged(50_000, 100.0, |rng| b"ACGT"[rng.usize(..4)]);
    let mut partners = vec![b'N'; 256];
    b"ACGT".iter().zip(b"TGCA").for_each(|(&base, &partner)| partners[usize::from(base)] = partner);

    let program = compile(|reads: Arr<Vec<u8>>, partners: Arr<u8>| reads.map(|read| partners.gather(read.reverse())))?;

    let other = |read: &Vec<u8>| read.iter().rev().map(|&base| partners[usize::from(base)]).collect();
    let array = PArray::from(reads.clone());
    race(|| program.run((&array, &partners)), || reads.par_iter().map(other).collect())
}
