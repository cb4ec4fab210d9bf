from common.db.sensitivity import declare

FIELDS = {
    "PayloadPolicy": declare(metadata="id membership mode retention_days"),
    "Payload": declare(metadata="id run policy mode retention_days expires_at", secret="ciphertext"),
    "Failure": declare(
        metadata="id run workspace private_to failure_class step_count challenge_id model_id "
        "environment_version_id created_at"
    ),
    "Sweep": declare(
        metadata="id workspace owner visibility idempotency_key request_hash target_count snapshots created_at"
    ),
    "SweepJob": declare(metadata="id sweep run target_index model_index had_stopped_early was_cancelled"),
}
