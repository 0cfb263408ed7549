"""The nodes' secrets, and the record of those that were retired."""
