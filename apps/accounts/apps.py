from django.apps import AppConfig
from django.contrib.auth import signals


class AccountsConfig(AppConfig):
    name = "apps.accounts"

    def ready(self) -> None:
        from apps.accounts import sign_ins

        signals.user_logged_in.connect(sign_ins.record_sign_in)
        signals.user_logged_out.connect(sign_ins.record_sign_out)
        signals.user_login_failed.connect(sign_ins.record_failure)
