from django.apps import AppConfig
from django.contrib.auth import signals


class AccountsConfig(AppConfig):
    name = "apps.accounts"

    def ready(self) -> None:
        from apps.accounts import idling, sign_ins
        from apps.accounts.oidc.configuration import configured_provider

        configured_provider()  # A mistake in it stops the start, rather than somebody's sign-in.
        signals.user_logged_in.connect(idling.note_sign_in)
        signals.user_logged_in.connect(sign_ins.record_sign_in)
        signals.user_logged_out.connect(sign_ins.record_sign_out)
        signals.user_login_failed.connect(sign_ins.record_failure)
