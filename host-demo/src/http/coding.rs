//! Makes text of a body: undoes its content codings, and reads the charset that it declares.

use encoding_rs::Encoding;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// As in curl. Each decoder has a window of its own.
const MOST_CODINGS: usize = 5;

type Body = Box<dyn Read + Send>;

/// Undoes what ureq has not, which reads only a lone `gzip` or `br`. If a coding is unknown, the header
/// stays and so does the body, since some servers write `UTF-8` or `none` there for a plain one.
pub fn undo(headers: &mut Vec<(String, String)>, mut body: Body) -> io::Result<Body> {
    let lines = headers.iter().filter(|(name, _)| name == "content-encoding");
    let codings: Vec<_> =
        lines.flat_map(|(_, line)| line.split(',')).map(|it| it.trim().to_lowercase()).collect();
    if codings.is_empty() || codings.len() > MOST_CODINGS {
        return Ok(body);
    }
    for coding in codings.iter().rev() {
        let mut start = Vec::new();
        body.by_ref().take(2).read_to_end(&mut start)?;
        let is_zlib =
            matches!(start[..], [a, b] if a & 15 == 8 && u16::from_be_bytes([a, b]).is_multiple_of(31));
        let (is_empty, input) = (start.is_empty(), BufReader::new(Cursor::new(start).chain(body)));
        body = match coding.as_str() {
            _ if is_empty => Box::new(input),
            "" | "identity" => Box::new(input),
            "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(input)),
            "deflate" if is_zlib => Box::new(ZlibDecoder::new(input)),
            // Some servers leave out the zlib wrapper that the standard asks for.
            "deflate" => Box::new(DeflateDecoder::new(input)),
            "br" => Box::new(brotli_decompressor::Decompressor::new(input, 1 << 16)),
            "zstd" => Box::new(Zstd { input: Box::new(input), decoder: FrameDecoder::new() }),
            _ => return Ok(Box::new(input)),
        };
    }
    headers.retain(|(name, _)| name != "content-encoding" && name != "content-length");
    Ok(body)
}

/// ruzstd's own reader stops after one frame and ignores its checksum, and a body may have many.
struct Zstd {
    input: Box<dyn BufRead + Send>,
    decoder: FrameDecoder,
}

impl Read for Zstd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { input, decoder } = self;
        while decoder.can_collect() == 0 {
            if !decoder.is_finished() {
                decoder
                    .decode_blocks(&mut *input, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(io::Error::other)?;
                continue;
            }
            if decoder
                .get_checksum_from_data()
                .is_some_and(|sum| Some(sum) != decoder.get_calculated_checksum())
            {
                return Err(io::Error::other("the zstd body is damaged"));
            }
            if input.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match decoder.reset(&mut *input) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => {
                    io::copy(&mut input.take(length.into()), &mut io::sink())?;
                }
                started => started.map_err(io::Error::other)?,
            }
        }
        decoder.read(buffer)
    }
}

/// What is valid UTF-8 is read as that whatever it declares, since many servers declare a default that
/// they do not use. None if it is not text in the declared charset either.
pub fn text(bytes: &[u8], content_type: &str) -> Option<String> {
    // UTF-16 of plain letters is valid UTF-8 too, but for its zeros.
    let utf8 = simdutf8::basic::from_utf8(bytes).ok();
    if utf8.is_some() && !bytes.iter().take(2).any(|byte| *byte == 0) {
        return utf8.map(Into::into);
    }
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let prolog = opening.strip_prefix("<?xml").and_then(|rest| rest.split('>').next()).unwrap_or("");
    let declared = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let declared = declared.or_else(|| named(content_type, "charset")).or_else(|| named(prolog, "encoding"));
    match declared {
        Some(encoding) => encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into),
        None => utf8.map(Into::into),
    }
}

/// The encoding that follows `key=`.
fn named(text: &str, key: &str) -> Option<&'static Encoding> {
    let text = text.to_lowercase();
    let mut words = text.split_once(key)?.1.split(['=', ' ', '"', '\'', ';']);
    Encoding::for_label(words.find(|word| !word.is_empty())?.as_bytes())
}
