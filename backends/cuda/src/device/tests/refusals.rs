//! What a machine that lacks something is told. The stand-in plays such machines.

use super::*;

#[track_caller]
fn check_refusal(variable: (&str, &str), expected: &str) {
    if is_on_stand_in() {
        let log = in_new_process(&[variable], || {
            let error = Device::open(0).unwrap_err();
            eprint!("{:?}: {error}", error.kind());
        });
        assert_eq!(log, format!("Device: {expected}"));
    }
}

#[test]
fn no_driver() {
    // SAFETY: loading runs the initialisers of the driver, if there is one.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        let error = Device::open(0).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device);
        assert_eq!(error.message(), "no NVIDIA driver was found (libcuda); install one, or run on the CPU");
    }
}

#[test]
fn no_device() {
    check_refusal(
        ("STAND_IN_DEVICES", "0"),
        "there is no CUDA device 0: the driver finds 0, numbered from 0; \
         check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or run on the CPU",
    );
    if device().is_some() {
        assert!(Device::open(1 << 32).unwrap_err().message().starts_with("there is no CUDA device 4294967296: "));
    }
}

#[test]
fn no_nvrtc() {
    let Ok(build) = env::var("STAND_IN_BUILD") else { return };
    // A machine may have a real one, which the loader would then find.
    if Command::new("/sbin/ldconfig").arg("-p").output().unwrap().stdout.windows(8).any(|name| name == b"libnvrtc") {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    std::fs::copy(format!("{build}/libcuda.so"), directory.path().join("libcuda.so")).unwrap();
    check_refusal(
        ("LD_LIBRARY_PATH", directory.path().to_str().unwrap()),
        "NVRTC, which compiles kernels, was not found; install the toolkit of CUDA 13.0 or PyPI's nvidia-cuda-nvrtc, \
         and put the directory of libnvrtc on LD_LIBRARY_PATH",
    );
}

#[test]
fn an_old_driver() {
    check_refusal(
        ("STAND_IN_DRIVER", "11080"),
        "the NVIDIA driver supports CUDA 11.8, but flatwork needs 12.1; update the driver",
    );
}

#[test]
fn a_driver_older_than_nvrtc() {
    check_refusal(
        ("STAND_IN_DRIVER", "12040"),
        "NVRTC 13.0 is too new for the driver; install the toolkit of CUDA 12.4 or PyPI's nvidia-cuda-nvrtc-cu12, \
         and put the directory of libnvrtc on LD_LIBRARY_PATH",
    );
}

#[test]
fn an_old_device() {
    check_refusal(
        ("STAND_IN_CAPABILITY", "61"),
        "the stand-in has compute capability 6.1, but flatwork needs 7.0; use a newer GPU, or run on the CPU",
    );
}

#[test]
fn a_device_newer_than_nvrtc() {
    check_refusal(
        ("STAND_IN_CAPABILITY", "150"),
        "NVRTC 13.0 cannot compile for the stand-in, of compute capability 15.0; install a newer NVRTC",
    );
}

#[test]
fn no_memory() {
    let Some(device) = device() else { return };
    for bytes in [4 * device.memory, usize::MAX / 2] {
        let error = device.allocate(bytes).unwrap_err();
        let expected = format!(
            "CUDA could not allocate {bytes} bytes on the device: out of memory; drop arrays that are no longer \
             needed, stop other programs on the GPU, work in smaller batches, or run on the CPU"
        );
        assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, &*expected));
    }
    device.allocate(1).unwrap();
}

#[test]
fn neither_idle_memory_nor_slack_makes_a_device_full() {
    let Some(device) = device().filter(|_| is_on_stand_in()) else { return };
    let log = in_new_process(&[("STAND_IN_MEMORY", "1000000")], || {
        drop(device.allocate(200_000).unwrap());
        let all = device.allocate(1_000_000);
        eprintln!("{} {}", all.is_ok(), device.allocate(1).is_ok());
    });
    assert_eq!(log, "true false\n");
}

#[test]
fn the_pool_leaves_memory_for_other_libraries() {
    let Some(device) = device().filter(|_| is_on_stand_in()) else { return };
    let log = in_new_process(&[("STAND_IN_MEMORY", "1000000")], || {
        drop([100_000; 9].map(|bytes| device.allocate(bytes).unwrap()));
        // SAFETY: the memory is not used.
        eprintln!("{}", unsafe { cudarc::driver::result::malloc_sync(750_000) }.is_ok());
    });
    assert_eq!(log, "true\n");
}
