//! The stand-in finds the mistakes that it claims to.

use super::*;

const FAULTS: &str = include_str!("faults.cu");

fn stand_in() -> Option<Arc<Device>> {
    device().filter(|_| is_on_stand_in())
}

#[track_caller]
fn check_fault(kernel: &str, expected: &str) {
    let Some(device) = stand_in() else { return };
    let function = device.function(FAULTS, kernel).unwrap();
    let log = in_new_process(&[], || _ = transform(&device, &function, 1, vec![0; 5], 5));
    assert!(log.contains(expected), "{log}");
    assert!(log.contains(&format!("in kernel {kernel}")), "{log}");
}

#[test]
fn an_overrun() {
    check_fault("overrun", "WRITE of size 8");
}

#[test]
fn an_overrun_of_shared_memory() {
    check_fault("shared_overrun", "global-buffer-overflow");
}

#[test]
fn a_misaligned_load() {
    check_fault("misaligned", "misaligned address");
}

#[test]
fn a_barrier_that_some_threads_miss() {
    check_fault("split_barrier", "is at a barrier (line 20)");
}

#[test]
fn a_shuffle_that_some_lanes_miss() {
    check_fault("split_shuffle", "0 is at the kernel's end (line 0), but 1 is at a shuffle (line 24)");
}

#[test]
fn a_missing_barrier() {
    let Some(device) = stand_in() else { return };
    for distance in [1, 32] {
        let words = transform(&device, &device.function(FAULTS, "missing_barrier").unwrap(), 1, vec![0; 64], distance);
        assert_eq!(words.iter().filter(|&&word| word > 1).count(), 32, "one of each pair reads junk");
    }
}

#[test]
fn a_reliance_on_the_order_of_blocks() {
    let Some(device) = stand_in() else { return };
    let words = transform(&device, &device.function(FAULTS, "arrivals").unwrap(), 50, vec![0; 51], 0);
    assert!(words[0] == 50 && !words[1..].is_sorted());
}

#[test]
fn a_missing_wait() {
    let Some(device) = stand_in() else { return };
    let kernel = device.function(KERNELS, "square").unwrap();
    let log = in_new_process(&[], || {
        let words = device.mapped(1).unwrap();
        words.set(0, 7);
        device.launch(&kernel, 1, &[words.address(), 1]).unwrap();
        let early = words.get(0);
        device.synchronize().unwrap();
        eprintln!("{early} {}", words.get(0));
    });
    assert_eq!(log, "7 49\n");
}

#[test]
fn a_host_address() {
    let Some(device) = stand_in() else { return };
    let (kernel, on_host) = (device.function(KERNELS, "square").unwrap(), Box::new(1_u64));
    let log = in_new_process(&[], || _ = device.launch(&kernel, 1, &[(&raw const *on_host).addr() as u64, 1]));
    assert_eq!(log, "stand-in: square: parameter 0 is a host address\n");
}
