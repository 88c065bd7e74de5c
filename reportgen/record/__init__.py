"""The HTML file as the record: only this package encodes and decodes a `Report`."""

from reportgen.record.reading import read_report
from reportgen.record.writing import embed, embed_parts, page_parts, report_parts

__all__ = ["embed", "embed_parts", "page_parts", "read_report", "report_parts"]
