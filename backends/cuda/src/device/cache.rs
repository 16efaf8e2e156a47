//! Machine code on disk, so that a program is compiled once and not in every process.
//!
//! An entry is a file named after its key. It holds a checksum and then the cubin, so a damaged one is only a miss.

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;
use std::{env, fmt};

/// Nothing else in the directory is ever removed.
const SUFFIX: &str = ".flatwork-cubin";
const MOST_BYTES: u64 = 256 << 20;
/// Trimming lists the directory, so a process does it at its first write and then only now and again.
const WRITES_PER_TRIM: usize = 64;

/// A SHA-256 hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key([u8; 32]);

impl Key {
    pub fn of(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

pub struct Cache {
    directory: PathBuf,
    most_bytes: u64,
    writes: AtomicUsize,
}

impl Cache {
    /// In `FLATWORK_CACHE`, or else among the user's caches. There is none if that variable is empty.
    pub fn of_user() -> Option<Self> {
        let directory = match env::var_os("FLATWORK_CACHE") {
            Some(directory) => (!directory.is_empty()).then(|| directory.into())?,
            None => etcetera::choose_base_strategy().ok()?.cache_dir().join("flatwork"),
        };
        Some(Self { directory, most_bytes: MOST_BYTES, writes: 0.into() })
    }

    pub fn read(&self, key: Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        let (mut checksum, mut cubin) = (Key([0; 32]), Vec::new());
        file.read_exact(&mut checksum.0).and_then(|()| file.read_to_end(&mut cubin)).ok()?;
        // The time tells `trim` that the entry is in use. A read-only cache does without.
        _ = file.set_modified(SystemTime::now());
        (checksum == Key::of(&[key.bytes(), &cubin])).then_some(cubin)
    }

    /// Other processes see the whole entry or none of it.
    pub fn write(&self, key: Key, cubin: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        if self.writes.fetch_add(1, Relaxed).is_multiple_of(WRITES_PER_TRIM) {
            self.trim()?;
        }
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.directory)?;
        file.write_all(Key::of(&[key.bytes(), cubin]).bytes())?;
        file.write_all(cubin)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the entries that were used longest ago, until the rest fit.
    fn trim(&self) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.directory)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX))
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        entries.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        let mut bytes = 0;
        for (metadata, path) in entries {
            bytes += metadata.len();
            if bytes > self.most_bytes {
                // Another process may have got there first.
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn path(&self, key: Key) -> PathBuf {
        self.directory.join(format!("{key}{SUFFIX}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn cache_in(directory: impl Into<PathBuf>) -> Cache {
        Cache { directory: directory.into(), most_bytes: 2100, writes: 0.into() }
    }

    #[test]
    fn a_damaged_entry_is_a_miss_until_it_is_written_again() {
        let directory = tempfile::tempdir().unwrap();
        let (cache, key) = (cache_in(directory.path().join("new")), Key::of(&[b"source"]));
        assert_eq!(cache.read(key), None);
        for len in [0, 20, 35, 99] {
            cache.write(key, b"cubin").unwrap();
            assert_eq!(cache.read(key).unwrap(), b"cubin");
            File::options().write(true).open(cache.path(key)).unwrap().set_len(len).unwrap();
            assert_eq!(cache.read(key), None);
        }
    }

    #[test]
    fn an_entry_that_cannot_be_written_leaves_nothing_behind() {
        let directory = tempfile::tempdir().unwrap();
        let (cache, key) = (cache_in(directory.path()), Key::of(&[]));
        fs::create_dir(cache.path(key)).unwrap();
        assert!(cache.write(key, b"cubin").is_err() && cache.read(key).is_none());
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    #[test]
    fn trimming_keeps_what_was_used_last_and_what_is_not_ours() {
        let directory = tempfile::tempdir().unwrap();
        let (cache, keys) = (cache_in(directory.path()), [0, 1, 2, 3].map(|n| Key::of(&[&[n]])));
        let foreign = directory.path().join("other.cubin");
        fs::write(&foreign, [0; 5000]).unwrap();
        for (second, key) in (0..).zip(keys) {
            cache.write(key, &[0; 1000]).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            File::open(cache.path(key)).unwrap().set_modified(time).unwrap();
        }
        cache.read(keys[0]).unwrap();
        cache.trim().unwrap();
        assert_eq!(keys.map(|key| cache.read(key).is_some()), [true, false, false, true]);
        assert!(foreign.exists());
    }
}
