//! Tests that need a device pass without one, unless `FLATWORK_CUDA` is set.

mod refusals;
mod stand_in;

use super::*;
use std::process::Command;
use std::{env, thread};

const KERNELS: &str = include_str!("kernels.cu");

fn device() -> Option<Arc<Device>> {
    env::var_os("FLATWORK_CUDA").map(|_| Device::open(0).unwrap())
}

fn is_on_stand_in() -> bool {
    env::var_os("STAND_IN_BUILD").is_some()
}

/// Runs `body` in a new process with `variables` set, by running the calling test again. Gives its standard error.
fn in_new_process(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    if env::var_os("IS_NEW_PROCESS").is_some() {
        body();
        std::process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = command.env("IS_NEW_PROCESS", "1").envs(variables.iter().copied()).output().unwrap();
    String::from_utf8_lossy(&output.stderr).into()
}

/// What a kernel whose parameters are an address and `count` makes of `words`.
fn transform(device: &Device, kernel: &Function, blocks: usize, mut words: Vec<u64>, count: u64) -> Vec<u64> {
    let memory = device.allocate_exact(size_of_val(&words[..])).unwrap();
    device.upload(memory.address(), bytemuck::cast_slice(&words)).unwrap();
    device.launch(kernel, blocks, &[memory.address(), count]).unwrap();
    device.download(bytemuck::cast_slice_mut(&mut words), memory.address()).unwrap();
    words
}

#[test]
fn many_threads_share_a_device() {
    let Some(device) = device() else { return };
    let square = |count: u64| {
        let kernel = device.function(KERNELS, "square").unwrap();
        assert!(kernel.threads == 128 && kernel.resident_blocks >= device.multiprocessors);
        let squares = transform(&device, &kernel, count.div_ceil(128) as usize, (0..count).collect(), count);
        assert!(squares.into_iter().eq((0..count).map(|x| x * x)));
    };
    thread::scope(|scope| [0, 1, 129, 5000, 20_000].into_iter().for_each(|n| _ = scope.spawn(move || square(n))));
    assert!(Arc::ptr_eq(&device, &Device::open(0).unwrap()));
}

#[test]
fn lanes_exchange_and_vote() {
    let Some(device) = device() else { return };
    let words = transform(&device, &device.function(KERNELS, "lanes").unwrap(), 1, vec![0; 64 * 8], 0);
    for (t, got) in (0_u64..).zip(words.chunks(8)) {
        let first = t / 32 * 32;
        let lanes_where = |holds: &dyn Fn(u64) -> bool| (0..32).map(|l| u64::from(holds(first + l)) << l).sum();
        let (up, down) = (if t % 32 < 3 { t } else { t - 3 }, if t % 8 < 3 { t + 5 } else { t });
        let (ballot, peers) = (lanes_where(&|u| u % 3 == 0), lanes_where(&|u| u / 5 == t / 5));
        assert_eq!(got, [first + 3, up << 32, down, t ^ 6, ballot, peers, 41, 1], "thread {t}");
    }
}

#[test]
fn the_last_block_sees_what_the_others_wrote() {
    let Some(device) = device() else { return };
    let words = transform(&device, &device.function(KERNELS, "total").unwrap(), 300, vec![0; 302], 0);
    assert_eq!(words[..2], [(0..300 * 96).sum(), 0]);
}

#[test]
fn floats_round_correctly_and_keep_denormals() {
    let Some(device) = device() else { return };
    let kernel = device.function(KERNELS, "rounding").unwrap();
    let bits = |floats: [f32; 2]| floats.map(|x| u64::from(x.to_bits())).to_vec();
    for [a, b] in [[1e-40, 3.0], [2e38, 1.7e38], [0.1, 7.0]] {
        assert_eq!(transform(&device, &kernel, 1, bits([a, b]), 0), bits([a / b, a.sqrt()]));
    }
}

#[test]
fn launches_go_up_to_the_limits_and_no_further() {
    let Some(device) = device() else { return };
    let (kernel, out) = (device.function(KERNELS, "widest").unwrap(), device.mapped(1).unwrap());
    let mut params: Vec<u64> = [out.address()].into_iter().chain(1..MAX_PARAMS as u64).collect();
    device.launch(&kernel, 1, &params).and_then(|()| device.synchronize()).unwrap();
    assert_eq!(out.get(0), 4094);
    let refusal = |blocks, params: &[u64]| device.launch(&kernel, blocks, params).unwrap_err().to_string();
    assert_eq!(refusal(1 << 31, &params), "a kernel needs 2147483648 blocks, but CUDA allows at most 2147483647");
    params.push(0);
    assert_eq!(refusal(1, &params), "a kernel needs 4096 parameters, but CUDA allows at most 4095");
}

#[test]
fn an_upload_is_done_with_its_source_when_it_returns() {
    let Some(device) = device() else { return };
    for piece in [1, 50_001, 100_000] {
        let (memory, mut source) = (device.allocate(50 * piece).unwrap(), vec![0; piece]);
        for index in 0..50 {
            source.fill(index);
            device.upload(memory.address() + u64::from(index) * piece as u64, &source).unwrap();
        }
        let mut all = vec![0; 50 * piece];
        device.download(&mut all, memory.address()).unwrap();
        assert!((0..).zip(all.chunks(piece)).all(|(index, got)| got.iter().all(|&byte| byte == index)));
    }
}

#[test]
fn fills_and_copies_take_their_turn() {
    let Some(device) = device() else { return };
    let (memory, mut bytes) = (device.allocate(6).unwrap(), [0; 6]);
    let at = memory.address();
    device.fill(at, 1, 6).unwrap();
    device.upload(at + 1, &[2, 3]).unwrap();
    device.copy(at + 4, at + 1, 2).unwrap();
    device.fill(at + 1, 9, 1).unwrap();
    device.copy(0, 0, 0).unwrap();
    device.download(&mut bytes, at).unwrap();
    assert_eq!(bytes, [1, 9, 3, 1, 2, 3]);
}

#[test]
fn a_late_kernel_does_not_write_to_the_next_owner_of_mapped_words() {
    let Some(device) = device() else { return };
    let kernel = device.function(KERNELS, "square").unwrap();
    let mut addresses = std::collections::BTreeSet::new();
    for _ in 0..3000 {
        let words = device.mapped(100).unwrap();
        addresses.insert(words.address());
        device.launch(&kernel, 1, &[words.address(), 1]).unwrap();
    }
    let next = device.mapped(100).unwrap();
    next.set(0, 3);
    device.synchronize().unwrap();
    assert_eq!(next.get(0), 3);
    assert!(addresses.len() <= 1024);
}

#[test]
fn dropped_memory_is_used_again() {
    let Some(device) = device() else { return };
    let log = in_new_process(&[], || {
        let first = device.allocate(1_000_000).unwrap().address();
        let (second, third) = (device.allocate(1_000_001).unwrap(), device.allocate(1_000_000).unwrap());
        eprintln!("{} {}", second.address() == first, third.address() == first);
    });
    assert_eq!(log, "true false\n");
}

#[test]
fn debugging_prints_sources_and_launches() {
    let Some(device) = device() else { return };
    let log = in_new_process(&[("FLATWORK_DEBUG", "cuda,times")], || {
        transform(&device, &device.function(KERNELS, "square").unwrap(), 2, vec![1; 200], 200);
    });
    assert!(log.contains(KERNELS) && log.contains(" µs  square: 2 blocks of 128 ("), "{log}");
}

#[test]
fn source_that_does_not_compile_panics_with_the_log() {
    let Some(device) = device() else { return };
    let log = in_new_process(&[], || _ = device.module("\nINLINE u32 f() { return no_such_name; }"));
    assert!(log.contains("a bug in flatwork") && log.contains("no_such_name") && log.contains("module.cu"), "{log}");
}
