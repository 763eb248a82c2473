//! Numbers, texts and lists as bytes.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

/// A value that has a form in a recording.
pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Takes a value off the front of `input`; `None` if the bytes are not one.
    fn get(input: &mut &[u8]) -> Option<Self>;
}

pub fn byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

/// Takes a length, and that many bytes.
pub fn bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::get(input)?;
    input.split_off(..length as usize)
}

pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    (bytes.len() as u32).put(out);
    out.extend_from_slice(bytes);
}

impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest > u32::MAX.into() {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        (rest as u32).put(out);
    }

    #[inline]
    fn get(input: &mut &[u8]) -> Option<Self> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = byte(input)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Wire for u32 {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline]
    fn get(input: &mut &[u8]) -> Option<Self> {
        u64::get(input)?.try_into().ok()
    }
}

/// The sign goes in the lowest bit, so that small numbers of either sign are short.
impl Wire for i64 {
    fn put(&self, out: &mut Vec<u8>) {
        (((self << 1) ^ (self >> 63)) as u64).put(out);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        u64::get(input).map(|coded| (coded >> 1) as i64 ^ -((coded & 1) as i64))
    }
}

impl Wire for i8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        byte(input).map(|byte| byte as i8)
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        byte(input).map(|byte| byte != 0)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        str::from_utf8(bytes(input)?).ok().map(String::from)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        match bool::get(input)? {
            true => T::get(input).map(Some),
            false => Some(None),
        }
    }
}

impl<T: Wire> Wire for Box<T> {
    fn put(&self, out: &mut Vec<u8>) {
        T::put(self, out);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        T::get(input).map(Box::new)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        // An item takes at least a byte, and memory is asked for only as items turn out to exist.
        let count = u32::get(input).filter(|&count| count as usize <= input.len())?;
        let mut items = Vec::with_capacity(count.min(1024) as usize);
        for _ in 0..count {
            items.push(T::get(input)?);
        }
        items.shrink_to_fit();
        Some(items)
    }
}
