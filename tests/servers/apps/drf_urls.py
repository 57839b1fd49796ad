"""The tickets table under each of Django REST framework's paginators, and their schema."""

# Django and its REST framework ship no types.
# mypy: allow-subclassing-any

from django.db import models
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework import authentication, generics, pagination, permissions, serializers

from servers.tickets import FIELDS

MAX_SIZE = 250


class Ticket(models.Model):
    id = models.IntegerField(primary_key=True)
    subject = models.TextField()
    priority = models.TextField()
    status = models.TextField()
    owner = models.TextField()

    class Meta:
        app_label = "helpdesk"
        db_table = "tickets"
        managed = False


class TicketSerializer(serializers.ModelSerializer):
    class Meta:
        model = Ticket
        fields = FIELDS


class SizedPages(pagination.PageNumberPagination):
    page_size_query_param = "page_size"
    max_page_size = MAX_SIZE


class Offsets(pagination.LimitOffsetPagination):
    max_limit = MAX_SIZE


class Cursors(pagination.CursorPagination):
    ordering = "id"
    page_size_query_param = "page_size"
    max_page_size = MAX_SIZE


@extend_schema(
    parameters=[
        OpenApiParameter("priority", str, description="How urgent it is."),
        OpenApiParameter("status", str, enum=["open", "closed"]),
    ]
)
class AllTickets(generics.ListAPIView):
    """Support tickets."""

    serializer_class = TicketSerializer

    def get_queryset(self) -> models.QuerySet:
        query = self.request.query_params
        filters = {field: query[field] for field in ("priority", "status") if field in query}
        return Ticket.objects.filter(**filters).order_by("id")


class OwnTickets(AllTickets):
    authentication_classes = (authentication.TokenAuthentication,)
    permission_classes = (permissions.IsAuthenticated,)

    def get_queryset(self) -> models.QuerySet:
        return super().get_queryset().filter(owner=self.request.user.username)


class OneTicket(generics.RetrieveUpdateDestroyAPIView):
    serializer_class = TicketSerializer
    queryset = Ticket.objects.all()


urlpatterns = [
    path("schema", SpectacularAPIView.as_view()),
    path("ticket/<int:pk>", OneTicket.as_view()),
    path("page", AllTickets.as_view(pagination_class=SizedPages)),
    path("fixed-page", AllTickets.as_view(pagination_class=pagination.PageNumberPagination)),
    path("offset", AllTickets.as_view(pagination_class=Offsets)),
    path("cursor", AllTickets.as_view(pagination_class=Cursors)),
    path("tickets", OwnTickets.as_view(pagination_class=Cursors)),
]
